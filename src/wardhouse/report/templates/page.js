// Unfolds a section that is linked to or printed, and runs the calculator. `report/calculator.py` makes its data.
"use strict";

const unfold = (section) => section?.querySelector("details")?.setAttribute("open", "");
addEventListener("beforeprint", () => document.querySelectorAll("section").forEach(unfold));
unfold(document.getElementById(location.hash.slice(1)));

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

// A comma is a decimal mark, unless it might part thousands.
const isNumber = (text) => /^-?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text) && !/^-?[1-9]\d{0,2},\d{3}$/.test(text);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const STATISTICS = {
  count: (results) => results.length,
  last: (results) => results.at(-1),
  lowest: (results) => Math.min(...results),
  highest: (results) => Math.max(...results),
  mean: (results) => sum(results) / results.length,
  change: (results) => (results.length > 1 ? results.at(-1) - results[0] : null),
};

// What was typed for one input: its value or `results`, and anything that bars a risk or casts doubt on it.
function read(input, text) {
  if (text === "") return input.ifBlank ? { value: null } : { isNeeded: true };
  if (input.levels) {
    const isKnown = input.levels.some(([level]) => level === text);
    return isKnown ? { value: text } : { bar: "is one that the model knows too little of" };
  }
  const texts = input.statistics ? text.split(/[,;]?\s+|;/) : [text];
  if (!texts.every(isNumber)) return { bar: input.statistics ? "is not numbers with spaces between" : "is not a plain number" };
  const numbers = texts.map((each) => Number(each.replace(",", ".")));
  const isOutside = ([low, high]) => numbers.some((number) => number < low || number > high);
  const usual = `it is usually ${input.range[0]} to ${input.range[1]}`;
  const code = numbers.find((number) => input.missing?.includes(number));
  if (code !== undefined) return { bar: `is ${code}, which in this study means that it is missing` };
  if (isOutside(input.limits)) return { bar: `is beyond what can be scored: ${usual}` };
  const doubt = isOutside(input.range) && `is unlike the training patients', so this risk is a guess: ${usual}`;
  if (input.statistics) return { results: numbers, value: numbers.length, doubt };
  return { value: input.ifBlank === "none" ? numbers[0] || null : numbers[0], doubt };
}

// A window holds all that a shorter one does, and a total all that was entered in it. A blank means no more than that.
function reconcile(inputs) {
  const counted = inputs.filter((input) => input.days && (input.statistics || input.ifBlank === "none"));
  counted.sort((a, b) => Boolean(a.isTotal) - Boolean(b.isTotal) || a.days - b.days);
  counted.forEach((input, k) => {
    const within = counted.slice(0, k).filter((other) => other.set === input.set && other.days <= input.days && other.value);
    const longest = new Map(within.map((other) => [other.code, other]));
    const parts = input.isTotal ? [...longest.values()].filter((other) => !other.isTotal) : [];
    const least = Math.max(longest.get(input.code)?.value ?? 0, sum(parts.map((other) => other.value)));
    if (!least || input.bar) return;
    if (input.value === null) Object.assign(input, { value: least, results: longest.get(input.code)?.results });
    else if (input.value < least) input.bar = "has fewer than were entered within it";
  });
}

function valuesOf(inputs) {
  const statistics = ({ statistics, results }) =>
    Object.entries(statistics).map(([statistic, name]) => [name, results ? STATISTICS[statistic](results) : null]);
  return new Map(inputs.flatMap((input) => (input.statistics ? statistics(input) : [[input.name, input.value]])));
}

const listed = (names) => names.slice(0, 4).join("; ") + (names.length > 4 ? `; and ${names.length - 4} more` : "");

function startCalculator(form) {
  const models = JSON.parse(form.dataset.models);
  const find = (selector) => form.querySelector(selector);
  const [chooser, search, output] = ["#chosen-model", "[type=search]", "output"].map(find);
  const typed = new Map(); // kept when another model is chosen
  let controls = [];

  const searchText = (input) => (input.label.includes(input.code) ? input.label : `${input.label} (${input.code})`);

  function control(input) {
    const element = document.createElement(input.levels ? "select" : "input");
    if (input.levels) {
      const options = [["", ""], ...input.levels, ...(input.refusesOthers ? [["\0", "none of these"]] : [])];
      element.append(...options.map(([level, label]) => new Option(label, level)));
    } else {
      element.placeholder = input.isTotal ? "those entered here" : (input.ifBlank ?? "");
    }
    element.dataset.input = input.name;
    element.value = typed.get(input.name) ?? "";
    element.addEventListener("input", () => typed.set(input.name, element.value));
    const asked = input.isSearched ? ": how many times" : input.statistics ? ": each result, oldest first" : "";
    const label = document.createElement("label");
    label.append(input.label + (input.unit ? ` (${input.unit})` : "") + asked, element);
    label.hidden = Boolean(input.isSearched) && !element.value;
    find(input.isSearched ? ".codes" : ".fields").append(label);
    return element;
  }

  function update() {
    const model = models[chooser.selectedIndex];
    const inputs = model.inputs.map((input, k) => ({ ...input, ...read(input, controls[k].value.trim()) }));
    reconcile(inputs);
    const labels = (isOne) => inputs.filter(isOne).map((input) => input.label);
    const said = (key) => inputs.filter((input) => input[key]).map((input) => `${input.label} ${input[key]}.`);
    const needed = labels((input) => input.isNeeded);
    const isEmpty = inputs.length > 0 && controls.every((element) => !element.value.trim());
    const isBarred = isEmpty || needed.length > 0 || said("bar").length > 0;
    const risks = isBarred ? [] : risksOf(model, valuesOf(inputs));
    const lines = risks.map((risk, k) => `${model.horizons.length ? `By day ${model.horizons[k]}` : "Risk"}: ${percent(risk)}`);
    output.textContent = lines.join("\n") || (isEmpty ? "Fill in a patient to get their risk." : "No risk can be given.");
    output.dataset.risks = JSON.stringify(risks);
    const still = needed.length && !isEmpty ? [`Still needed: ${listed(needed)}.`] : [];
    find(".warnings").textContent = [...said("bar"), ...still, ...(isBarred ? [] : said("doubt"))].join("\n");
    const absent = isBarred ? [] : labels((input) => input.value === null && input.ifBlank !== "none");
    find(".absent").textContent = absent.length ? `Taken as not measured: ${absent.join("; ")}.` : "";
    find(".verdict").textContent = `This model's verdict: ${model.verdict}.`;
  }

  function choose() {
    const { inputs } = models[chooser.selectedIndex];
    form.querySelectorAll(".fields").forEach((fields) => fields.replaceChildren());
    controls = inputs.map(control);
    const codes = inputs.filter((input) => input.isSearched);
    find("datalist").replaceChildren(...codes.map((input) => new Option("", searchText(input))));
    find(".search").hidden = !codes.length;
  }

  function addCode() {
    const { inputs } = models[chooser.selectedIndex];
    const k = inputs.findIndex((input) => input.isSearched && searchText(input) === search.value);
    if (k < 0) return;
    controls[k].parentElement.hidden = false;
    controls[k].value ||= "1";
    typed.set(inputs[k].name, controls[k].value);
    search.value = "";
  }

  chooser.append(...models.map((model) => new Option(model.label, model.model)));
  chooser.addEventListener("input", choose);
  search.addEventListener("input", addCode);
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  choose();
  update();
}

document.querySelectorAll("form").forEach(startCalculator);
