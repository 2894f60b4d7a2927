"use strict";
const MEASURES = ["time", "memory", "size"];
const COLOURS = ["#2f7ed8", "#d9730d", "#2e9e5b", "#c9403a", "#8e5bc9", "#1a9fa8", "#b8578f", "#8a8a2b"];
const PLOT = { width: 560, height: 220, left: 64, right: 24, top: 10, bottom: 26 };

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function withUnit(measure, figure) {
  const units = measure === "time" ? [[1, "s"], [1e-3, "ms"]] : [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];
  const [size, unit] = units.find(([size]) => figure >= size) ?? units.at(-1);
  return `${Number((figure / size).toPrecision(3))} ${unit}`;
}

// Each line has a label, and a figure or null for each of the titles.
function plot(caption, measure, titles, lines) {
  const { width, height, left, right, top, bottom } = PLOT;
  const highest = Math.max(...lines.flatMap(([, figures]) => figures)) || 1;
  const x = (place) => left + ((width - left - right) * place) / (titles.length - 1);
  const y = (figure) => top + (height - top - bottom) * (1 - figure / highest);
  const rules = [0, highest / 2, highest].flatMap((figure) => [
    shape("line", { class: "rule", x1: left, x2: width - right, y1: y(figure), y2: y(figure) }),
    shape("text", { x: left - 6, y: y(figure) + 4, "text-anchor": "end" }, withUnit(measure, figure)),
  ]);
  const stride = Math.ceil(titles.length / 10);
  const labels = titles.flatMap((title, place) =>
    place % stride ? [] : shape("text", { x: x(place), y: height - 8, "text-anchor": "middle" }, title.slice(0, 10)),
  );
  const curves = lines.map(([label, figures], number) => {
    const known = [...figures.entries()].filter(([, figure]) => figure !== null);
    const dot = ([place, figure]) =>
      shape("circle", { cx: x(place), cy: y(figure), r: 3 }, shape("title", {}, `${label}, ${titles[place]}: ${withUnit(measure, figure)}`));
    const points = known.map(([place, figure]) => `${x(place)},${y(figure)}`).join(" ");
    return shape("g", { color: COLOURS[number] }, shape("polyline", { points }), ...known.map(dot));
  });
  const key = ([label], number) => make("span", { style: `border-color: ${COLOURS[number]}` }, label);
  const picture = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption }, ...rules, ...labels, ...curves);
  return make("figure", {}, make("figcaption", {}, caption), picture, make("p", {}, ...lines.map(key)));
}

// Plots the lines that reach highest, as many as there are colours. One point is no line.
function plotHighest(caption, measure, titles, lines) {
  const peak = ([, figures]) => Math.max(...figures);
  const whole = lines.filter(([, figures]) => figures.filter((figure) => figure !== null).length > 1);
  const highest = whole.sort((a, b) => peak(b) - peak(a)).slice(0, COLOURS.length);
  const part = highest.length < whole.length ? `, the highest ${highest.length} of ${whole.length}` : "";
  return highest.length ? [plot(caption + part, measure, titles, highest)] : [];
}
