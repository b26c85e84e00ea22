// `crypto` stays unpredictable: its random results come from the operating system, and the trace records them.

import {
  apply,
  defineBuiltin,
  deleteProperty,
  getPrototypeOf,
  parse,
  stringify,
  Uint8Array,
  uncurryThis,
} from "../platform/primordials.js";
import { getRecordedRun } from "./interrupts.js";
import { trackNativeMethods, trackNativePromise } from "./native_operations.js";

// deno-fmt-ignore
const DETERMINISTIC_METHODS = [
  "digest", "decrypt", "verify", "deriveBits", "deriveKey", "importKey", "exportKey", "getPublicKey", "unwrapKey",
  "decapsulateBits", "decapsulateKey",
];
const RANDOMIZED_METHODS = ["encrypt", "sign", "wrapKey"]; // under RSA-OAEP, RSA-PSS and ECDSA

const { fromBase64 } = Uint8Array;
const toBase64 = uncurryThis(Uint8Array.prototype.toBase64);
const copyBytes = uncurryThis(Uint8Array.prototype.set);

/** @param {string} text */
const recordText = (text) => getRecordedRun()?.trace.record(() => text) ?? text;
/** @param {Uint8Array} bytes */
const recordBytes = (bytes) => fromBase64(recordText(toBase64(bytes)));

/** @param {Crypto} crypto */
export function patchCrypto(crypto) {
  const prototype = /** @type {any} */ (getPrototypeOf(crypto));
  const { getRandomValues, randomUUID } = prototype;
  const replacements = {
    /** @param {ArrayBufferView} array */
    getRandomValues(array) {
      apply(getRandomValues, crypto, [array]);
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      copyBytes(bytes, recordBytes(bytes));
      return array;
    },
    randomUUID: () => recordText(apply(randomUUID, crypto, [])),
  };
  defineBuiltin(prototype, "getRandomValues", replacements.getRandomValues);
  defineBuiltin(prototype, "randomUUID", replacements.randomUUID);
  patchSubtleCrypto(crypto.subtle);
}

/** @param {SubtleCrypto} subtle */
function patchSubtleCrypto(subtle) {
  const prototype = /** @type {any} */ (getPrototypeOf(subtle));
  const { generateKey } = prototype;
  trackNativeMethods(prototype, DETERMINISTIC_METHODS);
  trackNativeMethods(prototype, RANDOMIZED_METHODS, (buffer) => recordBytes(new Uint8Array(buffer)).buffer);
  // Their results cannot be recorded.
  deleteProperty(prototype, "encapsulateBits");
  deleteProperty(prototype, "encapsulateKey");
  const { exportKey, importKey } = prototype;

  /** @type {(key: CryptoKey, isExtractable: boolean) => Promise<CryptoKey>} */
  async function recordKey(key, isExtractable) {
    const exported = parse(recordText(stringify(await apply(exportKey, subtle, ["jwk", key]))));
    return apply(importKey, subtle, ["jwk", exported, key.algorithm, isExtractable, key.usages]);
  }

  const replacements = {
    /** @type {(algorithm: unknown, isExtractable: boolean, usages: unknown) => Promise<CryptoKey | CryptoKeyPair>} */
    async generateKey(algorithm, isExtractable, usages) {
      const generated = await trackNativePromise(apply(generateKey, subtle, [algorithm, true, usages]));
      if (!generated.privateKey) return recordKey(generated, isExtractable);
      const publicKey = await recordKey(generated.publicKey, true);
      return { publicKey, privateKey: await recordKey(generated.privateKey, isExtractable) };
    },
  };
  defineBuiltin(prototype, "generateKey", replacements.generateKey);
}
