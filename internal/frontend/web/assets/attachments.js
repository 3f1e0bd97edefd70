// Files on their way into a message, and out of one again.
import { h } from "./dom.js";

/** Base64 makes it a third larger, and a request has at most 16 MiB. */
export const maxAttached = 11 << 20;
/** How the server wraps a text file. */
const wrapped = /^\s*<attachment name=("(?:[^"\\]|\\.)*")>\n([^]*)\n<\/attachment>$/;

/** @param {File} file @returns {Promise<Attachment>} */
export function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** @param {Part} part */
function attached(part) {
  const [, quoted, text] = (part.kind === "text" && wrapped.exec(part.text ?? "")) || [];
  if (quoted) return { name: quoted.slice(1, -1).replace(/\\(["\\])/g, "$1"), text };
  return part.data ? { name: part.text || "attachment", data: part.data } : undefined;
}

/** The words of a message, without the files in it. @param {Part[]} parts */
export function wordsOf(parts) {
  return parts.filter((p) => p.kind === "text" && !attached(p)).map((p) => p.text).join("\n");
}

/** @param {Part[]} parts */
export function filesOf(parts) {
  return parts.flatMap((part) => {
    const file = attached(part);
    return file ? [new File([file.data ? Uint8Array.from(atob(file.data), (c) => c.charCodeAt(0)) : (file.text ?? "")], file.name)] : [];
  });
}

/** @param {Part[]} parts */
export function attachmentsView(parts) {
  return parts.map((part) => {
    const file = attached(part);
    if (!file) return undefined;
    if (!file.data) return h("details", "attached", h("summary", "", file.name), h("pre", "", file.text));
    const image = /^image\/(png|jpeg|gif|webp)$/.test(part.media_type ?? "");
    return h("div", "attached", image && h("img", { alt: part.text ?? "An image", src: `data:${part.media_type};base64,${file.data}` }), part.text ?? (!image && part.media_type));
  });
}
