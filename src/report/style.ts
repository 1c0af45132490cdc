/** One palette for the page and for single charts. A verdict is always shown as text as well as colour. */

export const LIGHT = `--background: #ffffff; --panel: #f5f6f8; --foreground: #1c2128; --muted: #59626e; --line: #d5dae1;
  --faster: #0b7553; --slower: #c2331f; --same: #59626e; --inconclusive: #8f5d00;
  --control: #1f66c9; --recheck: #b35c00; --candidate: #8244cc; --reference: #6e7783;
  --series-teal: #00798c; --series-pink: #bf2f8a;
  --mark: #ffeeb0; --added: #dcf6e4; --removed: #fde4e1;`;
export const DARK = `--background: #11151b; --panel: #1a2029; --foreground: #e4e9ef; --muted: #9ba6b3; --line: #343d49;
  --faster: #4fd0a0; --slower: #ff8a78; --same: #9ba6b3; --inconclusive: #e6b450;
  --control: #6cabff; --recheck: #f2a450; --candidate: #c59bff; --reference: #8b96a3;
  --series-teal: #4ccfe0; --series-pink: #ff8fd0;
  --mark: #54440f; --added: #14351f; --removed: #44201c;`;

export const CHART_STYLE = `:root { color-scheme: light dark; ${LIGHT} }
@media (prefers-color-scheme: dark) { :root { ${DARK} } }
svg { color: var(--foreground); font-family: system-ui, sans-serif; font-size: 12px; }
svg text { white-space: pre; }`;

export const PAGE_STYLE = `${CHART_STYLE}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 1.5rem 1rem 4rem; max-width: 78rem; background: var(--background); color: var(--foreground);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; margin: 0; }
h2 { font-size: 1.3rem; margin: 2.5rem 0 .5rem; padding-top: 1rem; border-top: 1px solid var(--line); }
h3 { font-size: 1.05rem; margin: 1.8rem 0 .4rem; }
h4 { font-size: .95rem; margin: 1.2rem 0 .3rem; }
a { color: var(--control); }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin-top: 1rem; }
code, .diff, .node { font-family: ui-monospace, Menlo, Consolas, monospace; font-size: 12px; }
.note { color: var(--muted); font-size: 13px; margin: .3rem 0 .8rem; }
.tiles { display: flex; flex-wrap: wrap; gap: .6rem; margin: 1.2rem 0; padding: 0; list-style: none; }
.tiles li { min-width: 7rem; padding: .5rem 1rem; border-radius: 8px; background: var(--panel); }
.tiles b { display: block; font-size: 1.9rem; line-height: 1.15; }
.headlines { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1rem; margin: 0; }
.headlines dt { color: var(--muted); }
.headlines dd { margin: 0; }
.explanation { margin: 0; }
.headlines + .explanation { margin-top: .8rem; }
.provenance { margin-top: .8rem; }
.faster { color: var(--faster); }
.slower, .failed { color: var(--slower); }
.same, .unavailable { color: var(--same); }
.mixed, .unresolved, .drifted, .unreplicated { color: var(--inconclusive); }
.badge { font-weight: 600; }
/* A shadow at the right edge shows that there is more to scroll to. */
.scroll { overflow: auto; background: linear-gradient(var(--background) 0 0) right / 20px 100% no-repeat local,
  linear-gradient(to left, var(--line), transparent) right / 16px 100% no-repeat scroll; }
.scroll svg { display: block; }
.long { max-height: 36rem; border-bottom: 1px solid var(--line); }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .5rem; border-bottom: 1px solid var(--line); text-align: left; white-space: nowrap; }
th { position: sticky; top: 0; background: var(--panel); }
.results td { border-bottom: 0; }
.results tr:not(.continued) td { border-top: 1px solid var(--line); }
.results .continued td { padding-top: 0; }
.number { text-align: right; }
.conditions { white-space: normal; min-width: 7rem; max-width: 12rem; overflow-wrap: normal; color: var(--muted); }
.prose { white-space: normal; min-width: 18rem; }
details { margin: .35rem 0; padding: 0 .8rem; border: 1px solid var(--line); border-radius: 8px; }
details[open] { padding-bottom: .6rem; }
summary { padding: .35rem 0; cursor: pointer; }
summary .note { margin-left: .6rem; }
blockquote { margin: .5rem 0; padding: 0 1rem; border-left: 3px solid var(--line); }
mark { background: var(--mark); color: inherit; border-radius: 3px; }
.pair { width: 100%; table-layout: fixed; }
.pair td, .pair th { white-space: normal; vertical-align: top; }
.pair th { position: static; }
.node dl { display: flex; flex-wrap: wrap; gap: 0 1.2rem; margin: .1rem 0; }
.node dt, .node dd { display: inline; margin: 0; }
.node dt { color: var(--muted); }
.diff { width: 100%; }
.diff td { padding: 0 .4rem; border: 0; white-space: pre; }
.diff .number { width: 1%; color: var(--muted); user-select: none; }
.diff .added { background: var(--added); }
.diff .removed { background: var(--removed); }
.diff .hunk { background: var(--panel); color: var(--muted); }
@media (max-width: 40rem) {
  body { padding-top: 1rem; }
  h1 { font-size: 1.35rem; }
  .tiles { gap: .4rem; margin: .8rem 0; }
  .tiles li { min-width: 0; padding: .3rem .7rem; }
  .tiles b { display: inline; font-size: 1.2rem; }
  .failures thead { display: none; }
  .failures tr { display: flex; flex-wrap: wrap; gap: 0 .6rem; padding: .4rem 0; border-bottom: 1px solid var(--line); }
  .failures td { padding: 0; border: 0; white-space: normal; }
  .failures .prose { width: 100%; min-width: 0; }
  .failures .prose + .prose { color: var(--muted); }
  .scroll svg { zoom: .75; }
  .results, .results tbody { display: block; }
  .results thead, .results td:empty { display: none; }
  .results tr { display: flex; flex-wrap: wrap; gap: 0 .8rem; padding: .3rem 0; }
  .results tr:not(.continued) { border-top: 1px solid var(--line); }
  .results tr:is(.continued, :not(.continued)) td { max-width: none; padding: 0; border: 0; white-space: normal; }
  .results td[data-label]::before { content: attr(data-label) " "; color: var(--muted); }
  .results :is(.case, [data-label="Candidate"], [data-label="Overall"]) { order: -3; }
  .results .case { font-weight: 600; }
  .results tr::before { content: ""; order: -2; width: 100%; }
  .results tr::after { content: ""; order: -1; width: 100%; }
  .results .timing { order: -2; }
  .results .speedup { order: -1; }
  .results :is(.timing, .speedup) { font-weight: 600; }
  .headlines { display: block; }
  .headlines dt { margin-top: .4rem; font-size: 13px; }
}`;
