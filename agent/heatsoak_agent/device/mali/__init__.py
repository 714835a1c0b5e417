"""The way to Arm's kbase driver: `abi` has its requests, `port` makes the calls, and `recording` replays them."""
