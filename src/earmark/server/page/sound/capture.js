// Runs on the audio thread, and hands over 16-bit samples about ten times a second.

class Capture extends AudioWorkletProcessor {
  chunk = new Int16Array(4096);
  filled = 0;
  isWanted = true;

  constructor() {
    super();
    this.port.onmessage = () => {
      this.isWanted = false;
    };
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.chunk[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.chunk.length) {
        this.port.postMessage(this.chunk);
        this.filled = 0;
      }
    }
    return this.isWanted;
  }
}

registerProcessor("capture", Capture);
