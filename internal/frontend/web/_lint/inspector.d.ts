// The shapes that the inspector draws, as internal/frontend/server/openapi.yaml states them.
interface Total {
  steps: number; requests: number; usage: Usage; cost_usd: number | null; priced_usd: number; estimated?: boolean;
  split?: Record<string, Total>;
}
interface StepCall {
  id: string; tool: string; subject?: string; inner?: boolean; decisions?: (Decision & { outside?: boolean })[];
  outcome?: string; result?: string; subagent?: string; args_item?: string; result_item?: string;
}
interface Step {
  step: number; seq: number; time: string; workflow?: boolean; model: string; window?: number; window_estimated?: boolean;
  sources: Record<string, number>; usage: Usage | null; cost_usd: number | null; estimated?: boolean; took?: number;
  compacted?: boolean; discarded?: boolean; inherited?: boolean; cache_breaks?: string[]; shared_tokens?: number;
  hidden?: string[]; text?: string; reply_item?: string; calls?: StepCall[];
}
interface Exit { seq: number; step: number; fate: string; rule: string; reason?: string; items: number; tokens: number; summary?: string; to?: number }
interface Subagent { session: string; parent: string; call: string; title: string; status: string; steps: number }
interface Overview {
  session: string; seq: number; title: string; status: string; parent?: string; fork_of?: string; why: string;
  total: Total; inherited?: Total; steps: Step[]; exits: Exit[]; subagents: Subagent[];
}
interface Stay { since: number; until?: number; came: number; left?: number; fate?: string; rule?: string }
interface Item {
  id: string; source: string; origin?: string; topic?: string; about?: string; step?: number; tokens: number;
  fate?: string; rule?: string; replaces?: string; stays?: Stay[];
  pieces: { label?: string; call?: string; text: string; line?: number }[];
}
/** Where the inspector reads a session: the API, or an exported file. */
interface Source {
  /** Gives null if the log has no event after that one. */
  overview(id: string, after: number): Promise<Overview | null>;
  itemsAt(id: string, seq: number): Promise<Item[]>;
  leftBy(id: string, seq: number): Promise<Item[]>;
  find(id: string, text: string): Promise<Item[]>;
  item(id: string, item: string): Promise<Item>;
  link(id: string, step?: number): string;
}
/** What to mark in an item, and which call's arguments to show alone. */
interface Reading { wanted?: string; call?: string }
/** What the parts of the inspector know of it. */
interface Inspection {
  source: Source; overview: Overview; selected: number; node: HTMLElement;
  select(step: number): void;
  reveal(step: number): void;
  read(item: string, reading?: Reading): void;
}
