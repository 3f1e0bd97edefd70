// A message that is being written. Its text outlasts a reload, and its files a change of session.

/** @type {Map<string, File[]>} */
const heldFiles = new Map();

/** @typedef {{key: string, text: string}} Attempt a sending whose outcome is not known */

/** @param {string} text */
export function byteLength(text) {
  return new TextEncoder().encode(text).length;
}

export class Draft {
  text = "";
  /** The start and end of each part that was pasted. @type {number[][]} */ pasted = [];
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
    this.pasted = kept.pasted ?? [];
    this.attempt = kept.attempt;
  }

  /** Takes the text after an edit, and moves the pasted parts with it. @param {string} text @param {boolean} pasted whether the edit was a paste */
  edit(text, pasted) {
    const old = this.text;
    const most = Math.min(old.length, text.length);
    let start = 0;
    while (start < most && old[start] === text[start]) start++;
    let kept = 0;
    while (start + kept < most && old[old.length - 1 - kept] === text[text.length - 1 - kept]) kept++;
    const moved = (/** @type {number} */ at) => (at <= start ? at : Math.max(start, at + text.length - old.length));
    this.pasted = this.pasted.map((range) => range.map(moved)).filter(([from, to]) => from < to);
    if (pasted) this.pasted.push([start, text.length - kept]);
    this.text = text;
    this.save();
  }

  /** @param {string} text @param {number[][]} pasted its own */
  prepend(text, pasted) {
    this.pasted = [...pasted, ...this.pasted.map((range) => range.map((at) => at + text.length))];
    this.text = text + this.text;
  }

  /** The pasted parts as the server counts them. */
  get pastedBytes() {
    return this.pasted.map((range) => range.map((at) => byteLength(this.text.slice(0, at))));
  }

  save() {
    try {
      if (this.text || this.attempt) localStorage.setItem(this.name, JSON.stringify({ text: this.text, pasted: this.pasted, attempt: this.attempt }));
      else localStorage.removeItem(this.name);
    } catch {
      // The storage is full. The text is still in its box.
    }
  }
}
