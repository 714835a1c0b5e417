"""The lengths of time by which the model judges things. Its parts share these, so that none has a clock of its own."""

#: A sign that is still there this much later is no hitch.
CONFIRM_S = 2.0
#: Heat hardly moves in this time, so the readings in it are averaged. It is four readings at 1 Hz, even with jitter.
STEP_S = 3.8
#: Governors poll, and move a step at a time. Within this time they have acted on a temperature.
REACTION_S = 12.0
#: A source may skip readings, or repeat a bad one, for this long.
HELD_S = 15.0
#: A launch, a boost of the clocks or the heavy part of a loading screen is over by now.
PASSING_S = 20.0
#: A governor's swing from one cap to the next may take this long, and a silence no longer than that is bridged.
SWING_S = 45.0
#: A load, and the heat that it makes, show in a mean over this long.
STEADY_S = 60.0
#: A trend in the temperature shows through a governor's swings over this long.
TREND_S = 120.0
#: Other content, or another rate, that lasts this long is what the app now does.
NEW_NORMAL_S = 180.0
#: An app goes through its usual scenes in this time.
TYPICAL_S = 600.0
