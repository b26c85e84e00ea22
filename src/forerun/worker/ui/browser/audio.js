// `Audio` and `AudioContext`. They are silent instead of missing, so that a game continues after its sound effect.

/** Accepts any chain of reads, assignments and calls, such as `context.createGain().gain.setValueAtTime(1, 0)`. */
function createAudioNode() {
  /** @type {any} */
  const node = new Proxy(() => {}, {
    get: (_target, name) => name === Symbol.toPrimitive ? () => 0 : name === "then" ? undefined : node,
    set: () => true,
    apply: () => node,
  });
  return node;
}

/** @param {(text: string) => void} addNote */
export function createAudioGlobals(addNote) {
  const reportSilence = () => addNote("A view has no sound, so Audio and AudioContext play nothing.");
  const resolve = () => Promise.resolve();
  class Audio {
    play() {
      reportSilence();
      return resolve();
    }
    pause() {}
    load() {}
    addEventListener() {}
    removeEventListener() {}
  }
  function AudioContext() {
    reportSilence();
    const members = { state: "running", currentTime: 0, sampleRate: 44_100, resume: resolve, close: resolve };
    return Object.setPrototypeOf(members, createAudioNode());
  }
  return { Audio, AudioContext };
}
