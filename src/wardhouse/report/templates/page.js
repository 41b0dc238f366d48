// Unfolds a section that is linked to or printed, and runs the calculator. `report/written.py` makes its data.
"use strict";

const unfold = (section) => section?.querySelector("details")?.setAttribute("open", "");
const unfoldLinked = () => unfold(document.getElementById(location.hash.slice(1)));
for (const link of document.querySelectorAll("nav a[href^='#']")) {
  link.addEventListener("click", () => unfold(document.querySelector(link.hash)));
}
addEventListener("beforeprint", () => document.querySelectorAll("section").forEach(unfold));
unfoldLinked();

const within = (value, [low, high]) => Math.min(Math.max(value, low), high);

function bend(value, knots, number) {
  const [knot, a, b] = [knots[number - 1], knots.at(-2), knots.at(-1)];
  const cube = (start) => Math.max(value - start, 0) ** 3;
  return (cube(knot) - (cube(a) * (b - knot)) / (b - a) + (cube(b) * (a - knot)) / (b - a)) / (b - knots[0]) ** 2;
}

function factorOf(factor, value) {
  if (value === null) return 0; // a feature of a set, which this patient lacks
  if (factor.level !== null) return Number(factor.level === true || factor.level === value);
  if (factor.bend) return bend(value, factor.knots, factor.bend);
  return (factor.within ? within(value, factor.within) : value) - factor.centre;
}

function alongCurve(value, x, y) {
  const next = x.findIndex((point) => point > value);
  if (next < 1) return y.at(next);
  return y[next - 1] + ((y[next] - y[next - 1]) * (value - x[next - 1])) / (x[next] - x[next - 1]);
}

function scoreOf(score, values) {
  let total = score.constant;
  for (const part of score.parts) {
    let term = part.factors.reduce((product, factor) => product * factorOf(factor, values.get(factor.input)), 1);
    if (part.limits) term = within(term, part.limits);
    total += part.weight * (part.x.length ? alongCurve(term, part.x, part.y) : term);
  }
  return total;
}

// One risk, or one for each horizon.
function risksOf(model, values) {
  const scores = model.scores.map((score) => scoreOf(score, values));
  if (!model.horizons.length) return [1 / (1 + Math.exp(-scores[0]))];
  let [start, free, risk] = [0, 1, 0];
  const risks = [];
  model.ends.forEach((end, k) => {
    const [rate, competing = 0] = model.scores.map(({ baselines, floor, slopes }, cause) =>
      floor === null ? baselines[k] * Math.exp(within((slopes[k] ?? 1) * scores[cause], [-100, 100])) : Math.max(baselines[k] + scores[cause], floor),
    );
    const ended = -Math.expm1(-(rate + competing) * (end - start));
    if (rate) risk += (free * ended * rate) / (rate + competing);
    [start, free] = [end, free * (1 - ended)];
    if (model.horizons.includes(end)) risks.push(risk);
  });
  return risks;
}

const percent = (risk) => (risk < 0.0005 ? "under 0.1%" : risk > 0.9995 ? "over 99.9%" : `${(100 * risk).toFixed(1)}%`);

function startCalculator(form) {
  const models = JSON.parse(form.dataset.models);
  const [chooser, fields, output] = ["#chosen-model", ".fields", "output"].map((selector) => form.querySelector(selector));
  const typed = new Map(); // kept when another model is chosen
  let controls = [];

  function control(input) {
    const element = document.createElement(input.levels ? "select" : "input");
    element.append(...(input.levels ?? []).map(([level, label]) => new Option(label, level)));
    if (!input.levels) element.placeholder = input.ifBlank ?? "";
    element.dataset.input = input.name;
    element.value = typed.get(input.name) ?? input.example ?? "";
    element.addEventListener("input", () => typed.set(input.name, element.value));
    const label = document.createElement("label");
    label.append(input.label + (input.unit ? ` (${input.unit})` : ""), element);
    fields.append(label);
    return element;
  }

  function update() {
    const model = models[chooser.selectedIndex];
    const [values, bars, warnings] = [new Map(), [], []];
    model.inputs.forEach((input, k) => {
      const text = controls[k].value.trim();
      // A comma is a decimal mark, unless it might part thousands.
      const isNumber = /^-?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text) && !/^-?[1-9]\d{0,2},\d{3}$/.test(text);
      const value = input.levels ? text : text === "" ? null : Number(text.replace(",", "."));
      const isOutside = ([low, high]) => value < low || value > high;
      const seen = input.range && `${input.range[0]} to ${input.range[1]}`;
      values.set(input.name, value);
      if (text === "") bars.push(...(input.ifBlank ? [] : [`${input.label} is needed.`]));
      else if (input.levels) return;
      else if (!isNumber) bars.push(`${input.label} is not a plain number.`);
      else if (input.limits && isOutside(input.limits)) bars.push(`${input.label} is too far from the training patients' ${seen}.`);
      else if (isOutside(input.range)) warnings.push(`${input.label} is outside the training patients' range, ${seen}, so this risk is a guess.`);
    });
    const risks = bars.length ? [] : risksOf(model, values);
    const lines = risks.map((risk, k) => `${model.horizons.length ? `By day ${model.horizons[k]}` : "Risk"}: ${percent(risk)}`);
    output.textContent = lines.join("\n") || "No risk can be given.";
    output.dataset.risks = JSON.stringify(risks);
    form.querySelector(".warnings").textContent = [...bars, ...warnings].join("\n");
    form.querySelector(".verdict").textContent = `This model's verdict: ${model.verdict}.`;
  }

  function choose() {
    fields.replaceChildren();
    controls = models[chooser.selectedIndex].inputs.map(control);
  }

  chooser.append(...models.map((model) => new Option(model.label, model.model)));
  chooser.addEventListener("input", choose);
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  choose();
  update();
}

document.querySelectorAll("form").forEach(startCalculator);
