// SHA-256 (FIPS 180-4) of a file of any size. `crypto.subtle` cannot be used: it is absent on
// plain HTTP, and it requires the whole input in memory.

const CHUNK_BYTES = 2 ** 21;
const BLOCK_BYTES = 64;
const PRIMES = Array.from({ length: 310 }, (_, index) => index + 2).filter((number, index, all) =>
  all.slice(0, index).every((divisor) => number % divisor),
);
const getFractionBits = (value) => (value % 1) * 2 ** 32;
const INITIAL_STATE = PRIMES.slice(0, 8).map(Math.sqrt).map(getFractionBits);
const ROUND_CONSTANTS = Int32Array.from(PRIMES.map(Math.cbrt), getFractionBits);
const rotateRight = (word, count) => (word >>> count) | (word << (32 - count));

/** Resolve to the hexadecimal digest of `file`. Calls `onProgress(fraction)` after each chunk. */
export async function computeSha256(file, signal, onProgress) {
  const state = Int32Array.from(INITIAL_STATE);
  const tailStart = file.size - (file.size % BLOCK_BYTES);
  for (let start = 0; start < tailStart; start += CHUNK_BYTES) {
    signal.throwIfAborted();
    const end = Math.min(start + CHUNK_BYTES, tailStart);
    compressBlocks(state, new DataView(await file.slice(start, end).arrayBuffer()));
    onProgress(end / file.size);
  }
  const tail = new Uint8Array(await file.slice(tailStart).arrayBuffer());
  const paddedTail = new Uint8Array(Math.ceil((tail.length + 9) / BLOCK_BYTES) * BLOCK_BYTES);
  paddedTail.set([...tail, 0x80]);
  const paddedView = new DataView(paddedTail.buffer);
  paddedView.setBigUint64(paddedTail.length - 8, BigInt(file.size) * 8n);
  compressBlocks(state, paddedView);
  return Array.from(state, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
}

/** Update `state` with each 64-byte block of `view`. */
function compressBlocks(state, view) {
  const schedule = new Int32Array(64);
  for (let offset = 0; offset < view.byteLength; offset += BLOCK_BYTES) {
    for (let t = 0; t < 16; t++) schedule[t] = view.getInt32(offset + 4 * t);
    for (let t = 16; t < 64; t++) {
      const x = schedule[t - 15];
      const y = schedule[t - 2];
      const sigma0 = rotateRight(x, 7) ^ rotateRight(x, 18) ^ (x >>> 3);
      const sigma1 = rotateRight(y, 17) ^ rotateRight(y, 19) ^ (y >>> 10);
      schedule[t] = (schedule[t - 16] + sigma0 + schedule[t - 7] + sigma1) | 0;
    }
    let { 0: a, 1: b, 2: c, 3: d, 4: e, 5: f, 6: g, 7: h } = state;
    for (let t = 0; t < 64; t++) {
      const sum0 = rotateRight(a, 2) ^ rotateRight(a, 13) ^ rotateRight(a, 22);
      const sum1 = rotateRight(e, 6) ^ rotateRight(e, 11) ^ rotateRight(e, 25);
      const t1 = (h + sum1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[t] + schedule[t]) | 0;
      const t2 = (sum0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g;
      g = f;
      f = e;
      e = (d + t1) | 0;
      d = c;
      c = b;
      b = a;
      a = (t1 + t2) | 0;
    }
    const words = [a, b, c, d, e, f, g, h];
    for (let index = 0; index < 8; index++) state[index] += words[index];
  }
}
