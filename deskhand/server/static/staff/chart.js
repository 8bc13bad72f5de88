// A bar chart in SVG. Widths are percentages, so the text keeps its size on a phone.

import { el, svg } from "../dom.js";

const [TOP, BASE, HEIGHT] = [10, 170, 195];

/** Each of `series` is `{name, kind, values}`, drawn from zero and in front of the one before. A `narrow` one hides none. */
export function barChart(title, labels, series, format) {
  const step = roundStep(Math.max(...series.flatMap(({ values }) => values)) / 4);
  const y = (value) => BASE - (value / (4 * step)) * (BASE - TOP);
  const x = (slots) => `${(100 * slots) / labels.length}%`;

  const grid = [0, step, 2 * step, 3 * step, 4 * step].map((value) => [
    svg("line", { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const columns = labels.map((label, index) => {
    const bar = ({ kind, values, narrow }) => {
      const width = narrow ? 0.3 : 0.7;
      const height = Math.max(BASE - y(values[index]), 1.5);
      return values[index] > 0 && svg("rect", { class: kind, x: x(index + 0.85 - width), width: x(width), y: BASE - height, height, rx: 2 });
    };
    const tip = [label, ...series.map(({ name, values }) => `${name}  ${format(values[index])}`)].join("\n");
    const tick = index % 4 === 3 && svg("text", { x: x(index + 0.5), y: HEIGHT - 6, "text-anchor": "middle" }, label);
    return [svg("g", {}, svg("title", {}, tip), series.map(bar)), tick];
  });
  const legend = series.map(({ name, kind }) => el("li", { class: kind }, name));
  return el("div", { class: "chart" }, el("ul", {}, legend), svg("svg", { role: "img", "aria-label": title, height: HEIGHT }, grid, columns));
}

/** The least of 1, 2, 5, 10, 20… that reaches `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((n) => n * power).find((step) => step >= least);
}
