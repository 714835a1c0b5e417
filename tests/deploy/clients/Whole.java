import heatsoak.Heatsoak;
import heatsoak.Heatsoak.Estimate;
import heatsoak.Heatsoak.Level;
import java.lang.reflect.Field;
import java.util.Arrays;

/** Uses all that the sample does not, and prints every field of the first advice as NAME=VALUE. */
public final class Whole {
    public static void main(String[] args) throws Exception {
        Level[] levels = {new Level(30, false), new Level(0, true), new Level(59.5, true), new Level(0, false)};
        try (Heatsoak client = new Heatsoak(Arrays.asList(levels), 60)) {
            client.setState(Heatsoak.State.LOADING);
            client.setScene(args[1]);
            Heatsoak.Advice advice;
            while (!(advice = client.getAdvice()).fresh) {
                Thread.sleep(20);
            }
            for (Field field : Heatsoak.Advice.class.getFields()) {
                Object value = field.get(advice);
                if (value instanceof Estimate) {
                    Estimate ends = (Estimate) value;
                    value = ends.value + " " + ends.low + " " + ends.high;
                }
                System.out.println(field.getName() + "=" + value);
            }
        }
    }
}
