// The shared worker, in which one relay serves every tab.
import { Relay } from "./relay.js";

const relay = new Relay();
addEventListener("connect", (event) => relay.serve(/** @type {MessageEvent} */ (event).ports[0]));
