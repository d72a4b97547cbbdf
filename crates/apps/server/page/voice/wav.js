// A recording as the server wants it: a WAV of 16-bit mono at 16 kHz.

const RATE = 16_000;
const HEADER_BYTES = 44;

/** @type {(blocks: Float32Array[], rate: number) => ArrayBuffer} */
function encode(blocks, rate) {
  const bytes = 2 * blocks.reduce((sum, block) => sum + block.length, 0);
  const view = new DataView(new ArrayBuffer(HEADER_BYTES + bytes));
  const isPcmAndMono = 0x1_0001;
  const hasTwoBytesOf16Bits = 0x10_0002;
  const header = [
    "RIFF",
    HEADER_BYTES - 8 + bytes,
    "WAVE",
    "fmt ",
    16,
    isPcmAndMono,
    rate,
    2 * rate,
    hasTwoBytesOf16Bits,
    "data",
    bytes,
  ];
  for (const [index, field] of header.entries()) {
    if (typeof field === "number") view.setUint32(4 * index, field, true);
    else new Uint8Array(view.buffer).set(new TextEncoder().encode(field), 4 * index);
  }
  let at = HEADER_BYTES;
  for (const block of blocks) {
    for (const sample of block) {
      view.setInt16(at, Math.max(-1, Math.min(1, sample)) * 0x7fff, true);
      at += 2;
    }
  }
  return view.buffer;
}

/**
 * Encodes blocks of samples. Not every browser can record at 16 kHz, but each resamples what it
 * decodes.
 * @type {(blocks: Float32Array[], rate: number) => Promise<Blob>}
 */
export async function wavOf(blocks, rate) {
  const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(encode(blocks, rate));
  return new Blob([encode([sound.getChannelData(0)], RATE)]);
}
