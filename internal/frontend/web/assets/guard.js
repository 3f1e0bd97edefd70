// Keeps a stray click or key from giving consent.

/** Longer than a double click, and than it takes to notice that something has appeared. */
const settleTime = 700;

/**
 * A row of buttons that works only once it has stood still for a moment. A click that
 * comes sooner starts that moment again, so no burst of clicks gets through.
 */
export class Guard {
  timer = 0;

  /** @param {HTMLFieldSetElement} buttons @param {() => void} [onReady] */
  constructor(buttons, onReady) {
    this.buttons = buttons;
    this.onReady = onReady;
    buttons.classList.add("guarded");
    // A button that kept the focus would take the next space of the user's text for a press.
    buttons.addEventListener("mousedown", (event) => event.preventDefault());
    this.hold();
  }

  get ready() {
    return !this.buttons.disabled;
  }

  /** Call it when the buttons appear, move or come to mean something else. */
  hold() {
    clearTimeout(this.timer);
    this.buttons.disabled = true;
    this.timer = setTimeout(() => {
      this.buttons.disabled = false;
      this.onReady?.();
    }, settleTime);
  }

  /** Watches for early clicks and held keys, and for a return to this tab. @param {AbortSignal} signal */
  watch(signal) {
    const early = () => this.ready || this.hold();
    addEventListener("pointerdown", early, { signal, capture: true });
    addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && early(), { signal, capture: true });
    addEventListener("resize", () => this.hold(), { signal });
    document.addEventListener("visibilitychange", () => this.hold(), { signal });
  }
}
