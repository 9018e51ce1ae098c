"use strict";
// Names reach the page only through textContent and fillText, so they stay text.

const GREY = "#b9c1c9", INK = "#1c2530", ALARM = "#c8102e";
const RAMPS = {
  loading: [[168, 196, 218], [74, 140, 194], [240, 178, 60], [200, 40, 40]],
  voltage: [[200, 40, 40], [240, 178, 60], [150, 200, 170], [40, 90, 180]],
  price: [[40, 90, 180], [150, 200, 170], [240, 178, 60], [200, 40, 40]],
};
const UNITS = { loading: ["%", 1], voltage: [" pu", 4], price: [" per MWh", 2] };
const SHADES = 24, MOST_LABELS = 160;

const shown = (value, mode) =>
  value === null ? "n/a" : value.toFixed(UNITS[mode][1]) + UNITS[mode][0];

function shade(ramp, share) {
  const place = Math.min(Math.max(share, 0), 0.9999) * (ramp.length - 1), low = Math.floor(place);
  return `rgb(${ramp[low].map((c, i) => Math.round(c + (ramp[low + 1][i] - c) * (place - low)))})`;
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells], body = table.tBodies[0];
  headers.forEach((header, column) => {
    const sort = () => {
      const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
      const numeric = [...body.rows].some((row) => "value" in row.cells[column].dataset);
      const order = (one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
        const missing = ("value" in b.dataset) - ("value" in a.dataset);
        return missing || sign * (a.dataset.value - b.dataset.value) || 0;
      };
      body.append(...[...body.rows].sort(order));
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    };
    header.onclick = sort;
    header.onkeydown = (event) => event.key === "Enter" && sort();
  });
}

class Diagram {
  constructor(figure) {
    this.find = (selector) => figure.querySelector(selector);
    this.rows = [...figure.parentElement.querySelectorAll(".outages tbody tr")];
    this.data = JSON.parse(this.find("script").textContent);
    this.canvas = this.find("canvas");
    this.units = new Set(this.data.units);
    this.outage = null;
    if (this.data.loading.every((value) => value === null)) this.find(".colour").value = "voltage";
    this.listen();
    this.recolour();
    this.frame(this.data.x.keys());
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  listen() {
    const canvas = this.canvas, chooser = this.find(".outage");
    this.find(".colour").onchange = () => this.recolour();
    this.find(".closer").onclick = () => this.zoom(1.6);
    this.find(".farther").onclick = () => this.zoom(1 / 1.6);
    this.find(".whole").onclick = () => this.frame(this.data.x.keys());
    canvas.ondblclick = (event) => this.zoom(2, event);
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 150), event);
    }, { passive: false });
    canvas.onpointermove = (event) => {
      if (!event.buttons) return this.explain(event);
      this.view.x -= event.movementX / this.scale();
      this.view.y -= event.movementY / this.scale();
      this.redraw();
    };
    if (!chooser) return;
    this.data.outages.forEach((each, row) => chooser.add(new Option(`${row + 1}. ${each.name}`, row)));
    chooser.onchange = () => this.choose(chooser.value);
    for (const row of this.rows) row.onclick = () => this.choose((chooser.value = row.dataset.row));
  }

  // The view is a centre, and the span of the layout that the canvas's width shows.
  scale() { return this.canvas.clientWidth / this.view.span; }
  screenX(bus) { return (this.data.x[bus] - this.view.x) * this.pixels + this.width / 2; }
  screenY(bus) { return (this.data.y[bus] - this.view.y) * this.pixels + this.height / 2; }

  frame(buses) {
    let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const bus of buses) {
      [left, right] = [Math.min(left, this.data.x[bus]), Math.max(right, this.data.x[bus])];
      [top, bottom] = [Math.min(top, this.data.y[bus]), Math.max(bottom, this.data.y[bus])];
    }
    if (left > right) return this.frame(this.data.x.keys());
    const least = Math.min(1, 6 / Math.sqrt(this.data.x.length));
    const span = 1.12 * Math.max(right - left, ((bottom - top) * 16) / 9, least);
    this.view = { x: (left + right) / 2, y: (top + bottom) / 2, span };
    this.redraw();
  }

  zoom(factor, event) {
    const before = this.scale();
    this.view.span /= factor;
    if (event) {
      const shift = 1 / before - 1 / this.scale();
      this.view.x += (event.offsetX - this.width / 2) * shift;
      this.view.y += (event.offsetY - this.height / 2) * shift;
    }
    this.redraw();
  }

  recolour() {
    const mode = (this.mode = this.find(".colour").value), values = this.data[mode];
    const known = values.filter((value) => value !== null).sort((a, b) => a - b);
    // A few extreme buses would leave all the others in one colour.
    const tail = Math.floor(known.length / 200);
    const [low, high] = mode === "loading" ? [0, 100] : [known[tail], known[known.length - 1 - tail]];
    this.shades = Array.from({ length: SHADES + 1 }, () => []);
    values.forEach((value, place) => {
      const share = Math.min(Math.max((value - low) / (high - low || 1), 0), 0.9999);
      this.shades[value === null ? 0 : 1 + Math.floor(share * SHADES)].push(place);
    });
    const bar = document.createElement("i");
    bar.style.background = `linear-gradient(to right, ${RAMPS[mode].map((c) => `rgb(${c})`)})`;
    this.find(".legend").replaceChildren(`Intact network, ${mode}: ${shown(low, mode)}`, bar, shown(high, mode));
    this.redraw();
  }

  choose(row) {
    const data = this.data, outage = (this.outage = row === "" ? null : data.outages[row]);
    for (const each of this.rows) each.classList.toggle("chosen", each.dataset.row === row);
    this.find(".reading").textContent = outage ? this.describe(outage) : "";
    if (!outage) return this.frame(data.x.keys());
    const branches = [...outage.branches, ...outage.overloads.map(([branch]) => branch)];
    const ends = branches.flatMap((branch) => [data.from[branch], data.to[branch]]);
    this.frame([...ends, ...outage.buses, ...outage.voltages.map(([bus]) => bus)]);
  }

  describe(outage) {
    const found = [
      ...outage.overloads.map(([at, value]) => `${this.data.name[at]} at ${shown(value, "loading")}`),
      ...outage.voltages.map(([at, value]) =>
        `bus ${this.data.bus[at]} ${value === null ? "steps too far" : `at ${shown(value, "voltage")}`}`),
    ].slice(0, 8);
    const more = outage.violations > found.length ? `; and ${outage.violations - found.length} more` : "";
    const effect = outage.diverged ? "no solution" : found.join("; ") || "no overload or voltage violation";
    return `Without ${outage.name} (dashed or ringed): ${effect}${more}.`;
  }

  explain(event) {
    const data = this.data, x = event.offsetX, y = event.offsetY;
    let nearest = 12, text = "";
    const offer = (atX, atY, describe) => {
      const distance = Math.hypot(atX - x, atY - y);
      if (distance < nearest) [nearest, text] = [distance, describe()];
    };
    data.bus.forEach((number, bus) => offer(this.screenX(bus), this.screenY(bus), () =>
      `bus ${number}: ${shown(data.voltage[bus], "voltage")}` +
      (data.price ? `, ${shown(data.price[bus], "price")}` : "")));
    data.name.forEach((name, branch) =>
      offer(...this.middle(branch), () => `${name}: ${shown(data.loading[branch], "loading")}`));
    this.canvas.title = text;
  }

  middle(branch) {
    const from = this.data.from[branch], to = this.data.to[branch];
    return [(this.screenX(from) + this.screenX(to)) / 2, (this.screenY(from) + this.screenY(to)) / 2];
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => { this.pending = 0; this.draw(); });
  }

  draw() {
    const canvas = this.canvas, data = this.data, sharpness = Math.max(2, devicePixelRatio);
    [this.width, this.height, this.pixels] = [canvas.clientWidth, canvas.clientHeight, this.scale()];
    [canvas.width, canvas.height] = [this.width * sharpness, this.height * sharpness];
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(sharpness, sharpness);
    const size = Math.min(Math.max(this.pixels / Math.sqrt(data.x.length) / 20, 0.9), 5);
    const colour = (step) => (step ? shade(RAMPS[this.mode], (step - 0.5) / SHADES) : GREY);
    const weight = Math.max(0.5, size / 2);
    pen.globalAlpha = this.outage ? 0.4 : 1;
    if (this.mode === "loading") {
      this.shades.forEach((each, step) => this.lines(each, colour(step), weight * (1 + step / SHADES)));
      this.dots(data.bus.keys(), "#56616d", size * 0.75);
    } else {
      this.lines(data.name.keys(), GREY, weight);
      this.shades.forEach((each, step) => this.dots(each, colour(step), size * 1.3));
    }
    pen.globalAlpha = this.outage ? 0.7 : 1;
    const visible = [...data.bus.keys()].filter((bus) =>
      Math.abs(this.screenX(bus) / this.width - 0.5) < 0.5 && Math.abs(this.screenY(bus) / this.height - 0.5) < 0.5);
    for (const bus of visible.length <= MOST_LABELS ? visible : []) {
      this.write(data.bus[bus], this.screenX(bus) + size + 2, this.screenY(bus) - size, "10px", "#56616d");
    }
    pen.globalAlpha = 1;
    if (this.outage) this.drawOutage(this.outage, size);
  }

  drawOutage(outage, size) {
    const pen = this.pen;
    this.lines(outage.overloads.map(([branch]) => branch), ALARM, 4);
    this.dots(outage.voltages.map(([bus]) => bus), ALARM, size + 3);
    pen.setLineDash([6, 4]);
    this.lines(outage.branches, INK, 3);
    pen.setLineDash([]);
    for (const bus of outage.buses) {
      pen.beginPath();
      pen.arc(this.screenX(bus), this.screenY(bus), size + 7, 0, 2 * Math.PI);
      pen.stroke();
    }
    const written = [];
    for (const [branch, value] of outage.overloads.slice(0, 12)) {
      const [x, y] = this.middle(branch);
      if (written.some(([atX, atY]) => Math.abs(atX - x) < 48 && Math.abs(atY - y) < 14)) continue;
      written.push([x, y]);
      this.write(shown(value, "loading"), x + 6, y, "bold 12px", ALARM);
    }
  }

  lines(branches, colour, width) {
    const pen = this.pen, { from, to } = this.data;
    pen.beginPath();
    for (const branch of branches) {
      pen.moveTo(this.screenX(from[branch]), this.screenY(from[branch]));
      pen.lineTo(this.screenX(to[branch]), this.screenY(to[branch]));
    }
    [pen.strokeStyle, pen.lineWidth] = [colour, width];
    pen.stroke();
  }

  dots(buses, colour, radius) {
    const pen = this.pen;
    pen.fillStyle = colour;
    for (const bus of buses) {
      const x = this.screenX(bus), y = this.screenY(bus), half = radius * (this.units.has(bus) ? 1.25 : 0.85);
      // Dots this small look the same as squares, which are much quicker to fill.
      if (this.units.has(bus) || radius < 1.5) pen.fillRect(x - half, y - half, 2 * half, 2 * half);
      else { pen.beginPath(); pen.arc(x, y, radius, 0, 2 * Math.PI); pen.fill(); }
    }
  }

  write(text, x, y, font, colour) {
    const pen = this.pen;
    [pen.font, pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [`${font} sans-serif`, colour, "#fff", 3];
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll("figure.diagram").forEach((figure) => new Diagram(figure));
