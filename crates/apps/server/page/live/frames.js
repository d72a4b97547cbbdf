// Still frames of a camera or a screen.

const MAX_BYTES = 500 * 1024;
/**
 * Pairs of a frame's longest side and its quality, which are tried in turn. Text on a screen needs
 * the first, and the last always fits.
 */
const GRADES = [
  [1568, 0.8],
  [1280, 0.6],
  [800, 0.5],
  [480, 0.4],
];

/**
 * @param {MediaStream} stream
 * @returns {() => Promise<Blob | undefined>} Takes a JPEG, once there is a picture.
 */
export function framesOf(stream) {
  const video = Object.assign(document.createElement("video"), {
    muted: true,
    playsInline: true,
    srcObject: stream,
  });
  const canvas = document.createElement("canvas");
  // Playing fails only if the stream ends first, which its track reports.
  video.play().catch(() => {});
  return async () => {
    if (video.readyState < video.HAVE_CURRENT_DATA) return;
    for (const [side, quality] of GRADES) {
      const scale = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
      canvas.width = Math.ceil(video.videoWidth * scale);
      canvas.height = Math.ceil(video.videoHeight * scale);
      canvas.getContext("2d")?.drawImage(video, 0, 0, canvas.width, canvas.height);
      /** @type {Blob | null} */
      const jpeg = await new Promise((done) => canvas.toBlob(done, "image/jpeg", quality));
      if (jpeg && jpeg.size <= MAX_BYTES) return jpeg;
    }
  };
}
