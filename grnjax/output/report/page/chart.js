"use strict";
// One gene in one experiment, as an SVG figure. Names only ever become text nodes.

function shape(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function roundTicks(low, high) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, k) => Number(((first + k) * step).toPrecision(12)));
}

function tickLabel(value) {
  const size = Math.abs(value);
  return size >= 1e5 || (size > 0 && size < 1e-3) ? value.toExponential() : String(value);
}

function courseChart(courses, experiment, gene, width) {
  const [left, top, bottom] = [38, 4, 18];
  const [across, up] = [width - left - 18, Math.round(0.55 * width) - bottom];
  const start = experiment.times[0];
  const span = experiment.times.at(-1) - start || 1;
  const [low, high] = [courses.low[gene], courses.high[gene]];
  const x = (time) => (across * (time - start)) / span;
  const y = (step) => up * (1 - step / courses.steps);
  const points = (steps) =>
    steps.flatMap((step, k) => (step === null ? [] : [`${x(experiment.times[k])},${y(step)}`]));

  const figure = document.createElement("figure");
  figure.appendChild(document.createElement("figcaption")).textContent = `experiment ${experiment.name}`;
  const svg = shape(figure, "svg", {
    viewBox: `${-left} ${-top} ${width} ${top + up + bottom}`,
    role: "img",
    "aria-label": `${courses.labels[1]} over ${courses.labels[0]} in ${experiment.name}`,
  });
  for (const level of roundTicks(low, high)) {
    const height = y((courses.steps * (level - low)) / (high - low));
    shape(svg, "line", { x2: across, y1: height, y2: height, stroke: "#e6e6e6" });
    shape(svg, "text", { x: -5, y: height + 4, "text-anchor": "end" }, tickLabel(level));
  }
  for (const time of roundTicks(start, start + span)) {
    shape(svg, "text", { x: x(time), y: up + 13, "text-anchor": "middle" }, tickLabel(time));
  }
  shape(svg, "path", { d: `M0,0V${up}H${across}`, fill: "none", stroke: "#999" });

  // A nested svg clips the paths that run away.
  const plot = shape(svg, "svg", { width: across, height: up });
  if (experiment.band) {
    const [lower, upper] = experiment.band.map((bound) => points(bound[gene]));
    const outline = [...lower, ...upper.reverse()].join(" ");
    shape(plot, "polygon", { points: outline, fill: "#0072b2", opacity: 0.2 });
  }
  const line = points(experiment.model[gene]).join(" ");
  shape(plot, "polyline", { points: line, fill: "none", stroke: "#0072b2", "stroke-width": 1.8 });
  const dot = experiment.sampled.length > 60 ? { r: 1.2, opacity: 0.4 } : { r: 1.9, opacity: 0.8 };
  experiment.measured[gene].forEach((step, k) => {
    if (step !== null) shape(svg, "circle", { cx: x(experiment.sampled[k]), cy: y(step), ...dot });
  });
  return figure;
}
