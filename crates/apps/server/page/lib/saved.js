// Browser storage that may be full or turned off, in which case nothing is remembered.

/** @param {() => Storage} storage */
const store = (storage) => ({
  /**
   * @param {string} key
   * @returns {any}
   */
  get(key) {
    try {
      return JSON.parse(storage().getItem(`gremio.${key}`) ?? "null");
    } catch {
      return null;
    }
  },
  /**
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    try {
      storage().setItem(`gremio.${key}`, JSON.stringify(value));
    } catch {
      // The value still holds until the page is closed.
    }
  },
});

export const forBrowser = store(() => localStorage);
export const forTab = store(() => sessionStorage);
