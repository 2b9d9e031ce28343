export const STYLE = `
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b1f27; --soft: #5b6474; --rule: #d9dde4;
  --red: #b91c2c; --red-wash: #fdecee; --green: #17703a; --green-wash: #e9f6ee; --amber: #8a5200; --amber-wash: #fff2d9;
  --blue: #1d56b8; --blue-wash: #ebf1fd; --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, monospace }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1217; --card: #181c24; --ink: #e5e8ee; --soft: #9aa4b5; --rule: #333a47;
    --red: #ff8b94; --red-wash: #3a1c22; --green: #6fd695; --green-wash: #152d20; --amber: #f2be63; --amber-wash: #372a12;
    --blue: #8ab4ff; --blue-wash: #18253d }
}
* { box-sizing: border-box }
body { max-width: 76rem; margin: 0 auto; padding: 1.25rem; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
h1, h2, h3, p, ul, dl { margin: 0 }
h1 { font-size: 1.1rem }
h1 span { margin-left: .4em; color: var(--soft); font-weight: 400 }
h2 { font-size: 1.35rem; line-height: 1.3 }
h3 { color: var(--soft); font-size: .74rem; letter-spacing: .06em; text-transform: uppercase }
h2, p, dd, li { overflow-wrap: anywhere }
a { color: var(--blue) }
nav ol { margin: .5rem 0 0; padding-left: 1.5rem }
code, table { font: 13px/1.45 var(--mono) }
code, .tree td, .steps td { white-space: pre-wrap }
article, .coverage { margin-top: 1rem; padding: 1.25rem 1.5rem; border: 1px solid var(--rule); border-radius: 10px; background: var(--card) }
article > * + *, .coverage dl { margin-top: 1rem }
article > h2, article > h3 + * { margin-top: .25rem }
.coverage h2 { font-size: 1rem }
.top { display: flex; flex-wrap: wrap; gap: .4rem 1rem; justify-content: space-between; color: var(--soft); font-size: .87rem }
.profiles { display: flex; flex-wrap: wrap; gap: .35rem; padding: 0; list-style: none }
.profiles li { padding: 0 .6em; border: 1px solid var(--rule); border-radius: 1em }
.profiles .reached { border-color: transparent; background: var(--red-wash); color: var(--red) }
.scroll { overflow-x: auto }
table { border-spacing: 0 }
th { font-weight: 400; text-align: left }

.timeline { width: 100% }
.timeline thead th { padding: 0 3px; text-align: center; vertical-align: bottom }
.timeline thead span { display: block; overflow: hidden; max-width: 16em; margin: auto; padding: .2em .6em; border-radius: 5px; text-overflow: ellipsis; white-space: nowrap }
.timeline thead :is(.apply, .open, .follow-up) span { width: 6em; min-width: 100%; background: var(--blue-wash); color: var(--blue) }
.timeline thead :is(.acknowledged, .recovered) span { background: var(--green-wash); color: var(--green) }
.timeline thead .failed span { background: var(--amber-wash); color: var(--amber) }
.timeline thead .crash span { background: var(--red); color: var(--card); font-weight: 700 }
.timeline thead .fold span { color: var(--soft) }
.timeline tbody th, .timeline thead td:first-child { position: sticky; left: 0; background: var(--card) }
.timeline tbody th { width: 1%; min-width: 14.5em; padding: .25em 1em .25em 0; overflow-wrap: anywhere }
.timeline tbody th small, .fold small { display: block; color: var(--soft) }
.fold small { margin-bottom: 2em; white-space: nowrap }
.timeline tbody td { height: 4.9em; padding: 4px 3px; background: linear-gradient(var(--rule), var(--rule)) center / 100% 1px no-repeat; text-align: center }
.timeline tbody .line { --line: var(--green); background: linear-gradient(var(--line), var(--line)) center / 2px 100% no-repeat,
  linear-gradient(var(--rule), var(--rule)) center / 100% 1px no-repeat }
.timeline tbody .crash { --line: var(--red); background-size: 4px 100%, 100% 1px }
.timeline tbody .failed { --line: var(--amber) }
.timeline tbody .fold { background: repeating-linear-gradient(90deg, var(--soft) 0 2px, transparent 2px 8px) center / 100% 2px no-repeat }
.call { display: inline-flex; flex-direction: column; padding: .25em .6em; border: 1px solid var(--rule); border-radius: 6px; background: var(--card); line-height: 1.25; white-space: nowrap }
.call small, .call em { font-size: 11px; font-style: normal }
.call.kept { border-color: var(--green); background: var(--green-wash); color: var(--green) }
.call:is(.lost, .dropped) { border: 2px dashed var(--red); background: var(--red-wash); color: var(--red) }
.call:is(.torn, .short, .failed) { border: 2px solid var(--amber); background: var(--amber-wash); color: var(--amber) }
.call:not(.kept) em { font-weight: 700; text-transform: uppercase }

.lanes th { padding: 0 1.5em .3em 0; color: var(--soft) }
.lanes td { padding: 2px 1.5em 2px 0; background: linear-gradient(var(--rule), var(--rule)) .5em / 1px 100% no-repeat }
.lanes :is(.site, .across), .lanes thead td { background: none; color: var(--soft); white-space: nowrap }
.lanes .call { display: inline-block; margin-left: 1.25em; padding: .1em .6em; color: var(--ink) }
.lanes .event { display: inline-block; max-width: 32em; padding: .1em .6em; border-radius: 5px; background: var(--blue-wash); color: var(--blue); overflow-wrap: anywhere }
.lanes .across .event { display: block; max-width: none; text-align: center; white-space: normal }
.lanes .event:is(.acknowledged, .recovered) { background: var(--green-wash); color: var(--green) }
.lanes .event.failed { background: var(--amber-wash); color: var(--amber) }
.lanes .event:is(.wait, .fold, .folded) { background: var(--card); color: var(--soft) }
.lanes .event:is(.crash, .killed) { background: var(--red); color: var(--card); font-weight: 700 }

.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr)); gap: .75rem }
.state, .fix { padding: .6rem .9rem; border-radius: 8px }
.state i { color: var(--soft) }
.expected { background: var(--green-wash) }
.expected h3 { color: var(--green) }
.actual { background: var(--red-wash) }
.actual h3 { color: var(--red) }
.fix { background: var(--blue-wash) }
.fix h3 { color: var(--blue) }
.fix p + p { margin-top: .35rem }
.command { user-select: all }
.command::before { color: var(--soft); content: '$ ' }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15rem 1rem }
dt, summary, .size, .preview { color: var(--soft) }
dd { margin: 0 }
summary { cursor: pointer }
.tree td, .steps td { padding: .1em 1.5em .1em 0; vertical-align: top }
.tree td:not(.preview), .steps .name, .steps .fate { white-space: pre }
.tree .size { text-align: right }
.tree .preview { overflow-wrap: anywhere }
.tree em { padding: 0 .5em; border-radius: 1em; background: var(--red-wash); color: var(--red); font-style: normal }
.steps { margin-top: .5rem }
.steps .name { padding-left: 1.5em }
.steps .failure, .steps .crash { color: var(--red); font-weight: 700 }
.steps .acknowledged { color: var(--green) }
`;
