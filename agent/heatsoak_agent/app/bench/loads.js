// The work in one unit: a layer over a 512×512 off-screen target. Any change to it needs a new VERSION in __init__.py.

const SIZE = 512;
// 64 MiB of noise, which no cache holds and no compression shrinks.
const NOISE_LAYERS = 64;

/** For each pixel: rounds of 32 multiply-adds, and 4-byte reads. */
const LOADS = new Map([
  ["arithmetic", { rounds: 8, reads: 0, cpu: false }],
  ["bandwidth", { rounds: 0, reads: 8, cpu: false }],
  ["mixed", { rounds: 4, reads: 4, cpu: true }],
]);

const VERTEX = `#version 300 es
uniform int first;
flat out int unit;
void main() {
  unit = first + gl_InstanceID;
  gl_Position = vec4(float((gl_VertexID & 1) << 2) - 1.0, float((gl_VertexID & 2) << 1) - 1.0, 0.0, 1.0);
}`;

// x·x − 1.9 is chaotic and bounded, so its bits keep changing and no compiler can fold it.
// A tiled GPU draws all of a tile's layers together. Each reads another place, or the cache would serve them.
const FRAGMENT = `
precision highp float;
precision highp int;
uniform lowp sampler2DArray noise;
flat in int unit;
out vec4 colour;
void main() {
  vec4 a = fract(gl_FragCoord.xyxy * vec4(0.0131, 0.0173, 0.0291, 0.0373) + float(unit & 255) * 0.0037);
  vec4 b = a.wzyx - 0.5;
  for (int i = 0; i < ROUNDS; i++) {
    a = a * a - 1.9; b = b * b - 1.9; a = a * a - 1.9; b = b * b - 1.9;
    a = a * a - 1.9; b = b * b - 1.9; a = a * a - 1.9; b = b * b - 1.9;
  }
  int lap = unit * READS / ${NOISE_LAYERS};
  ivec2 place = (ivec2(gl_FragCoord.xy) + 64 * ivec2(3 * lap, lap >> 3)) & ${SIZE - 1};
  for (int i = 0; i < READS; i++) {
    a += texelFetch(noise, ivec3(place, (unit * READS + i) & ${NOISE_LAYERS - 1}), 0);
  }
  colour = vec4(fract((a + b).rgb + a.a + b.a), 0.5);
}`;

/**
 * @typedef {object} Load
 * @property {(units: number) => void} draw
 * @property {() => boolean} hasDrawn Waits for the GPU, and says whether the target holds a picture.
 * @property {boolean} cpu Whether cpu.js runs beside it.
 */

/**
 * @param {WebGL2RenderingContext} gl
 * @param {string} name
 * @returns {Load}
 */
export function prepare(gl, name) {
  const load = LOADS.get(name);
  if (!load) throw new Error(`there is no load called ${name}`);
  const heading = `#version 300 es\n#define ROUNDS ${load.rounds}\n#define READS ${load.reads}\n`;
  const first = gl.getUniformLocation(bindProgram(gl, heading + FRAGMENT), "first");
  bindTarget(gl);
  bindNoise(gl, load.reads ? NOISE_LAYERS : 1);
  // Without blending, a GPU would skip every layer but the top one.
  gl.enable(gl.BLEND);
  gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  let drawn = 0;
  return {
    cpu: load.cpu,
    draw(units) {
      gl.uniform1i(first, drawn);
      gl.drawArraysInstanced(gl.TRIANGLES, 0, 3, units);
      drawn = (drawn + units) & 0xffff;
    },
    hasDrawn() {
      const row = new Uint8Array(4 * SIZE);
      gl.readPixels(0, SIZE / 2, SIZE, 1, gl.RGBA, gl.UNSIGNED_BYTE, row);
      return gl.getError() === gl.NO_ERROR && new Set(row).size > 16;
    },
  };
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {string} fragment
 */
function bindProgram(gl, fragment) {
  const program = gl.createProgram();
  for (const [kind, source] of new Map([
    [gl.VERTEX_SHADER, VERTEX],
    [gl.FRAGMENT_SHADER, fragment],
  ])) {
    const shader = gl.createShader(kind);
    if (!shader) throw new Error("no shader can be made");
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program) ?? "");
  gl.useProgram(program);
  return program;
}

/** @param {WebGL2RenderingContext} gl */
function bindTarget(gl) {
  const target = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, target);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA8, SIZE, SIZE);
  gl.bindTexture(gl.TEXTURE_2D, null);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, target, 0);
  gl.viewport(0, 0, SIZE, SIZE);
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {number} layers
 */
function bindNoise(gl, layers) {
  const kind = gl.TEXTURE_2D_ARRAY;
  gl.bindTexture(kind, gl.createTexture());
  gl.texStorage3D(kind, 1, gl.RGBA8, SIZE, SIZE, layers);
  gl.texParameteri(kind, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  const words = new Int32Array(SIZE * SIZE);
  let state = 1;
  for (let layer = 0; layer < layers; layer++) {
    for (let i = 0; i < words.length; i++) {
      state ^= state << 13;
      state ^= state >>> 17;
      state ^= state << 5;
      words[i] = state;
    }
    gl.texSubImage3D(kind, 0, 0, 0, layer, SIZE, SIZE, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(words.buffer));
  }
}
