// A message that is being written. Its text outlasts a reload, and its files a change of session.

/** @type {Map<string, File[]>} */
const heldFiles = new Map();

/** @typedef {{key: string, text: string}} Attempt a sending whose outcome is not known */

export class Draft {
  text = "";
  /** @type {Attempt | undefined} */ attempt;

  /** @param {string} name */
  constructor(name) {
    this.name = `hame-draft:${name}`;
    this.load();
  }

  get files() {
    return heldFiles.get(this.name) ?? [];
  }

  set files(files) {
    heldFiles.set(this.name, files);
  }

  load() {
    const kept = JSON.parse(localStorage.getItem(this.name) ?? "{}");
    this.text = kept.text ?? "";
    this.attempt = kept.attempt;
  }

  save() {
    try {
      if (this.text || this.attempt) localStorage.setItem(this.name, JSON.stringify({ text: this.text, attempt: this.attempt }));
      else localStorage.removeItem(this.name);
    } catch {
      // The storage is full. The text is still in its box.
    }
  }
}
