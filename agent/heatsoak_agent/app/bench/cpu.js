// The mixed load's CPU part, in a worker: the same work 60 times a second at every level, as a game's logic is.
// Any change to it needs a new VERSION in __init__.py.

const PASSES = 24;
const bodies = Float32Array.from({ length: 1 << 16 }, (_, i) => (i % 1000) / 1000);

setInterval(() => {
  for (let pass = 0; pass < PASSES; pass++) {
    for (let i = 0; i < bodies.length; i++) bodies[i] = bodies[i] * bodies[i] - 1.9;
  }
}, 1000 / 60);
