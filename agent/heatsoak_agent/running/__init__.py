"""A running agent: its loop, its recorder, its settings and state folder, and when its run starts and ends."""
