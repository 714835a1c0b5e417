"""What holds unless the user says otherwise, for the commands of both the agent and the host."""

HOST_PORT = 8750
#: Where the agent answers the app. Each of the clients in deploy/ has it too.
APP_PORT = 8751
TOKEN_VARIABLE = "HEATSOAK_TOKEN"
#: A soak or a bench stops when the battery falls below this share.
BATTERY_FLOOR = 0.15
