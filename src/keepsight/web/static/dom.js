// Small helpers. Text only ever enters the document as text nodes, so a name cannot become markup.

export const $ = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const framesText = ([first, last]) => (first === last ? `frame ${first}` : `frames ${first} to ${last}`);

export function shortened(text) {
  const letters = [...text];
  return letters.length > 30 ? `${letters.slice(0, 29).join("")}…` : text;
}

const style = getComputedStyle(document.documentElement);
export const theme = (name) => style.getPropertyValue(`--${name}`);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, which keeps a selection and spares screen readers a repeat. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A cleared context that draws in CSS pixels at the screen's full resolution. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

/** A line with a dark edge, which shows on any picture. */
export function strokeClearly(context, path, color, width = 2) {
  for (const [strokeStyle, lineWidth] of [[width < 2 ? "#0004" : "#0009", width + 2], [color, width]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.stroke(path);
  }
}

/** The zoom factor that a turn of the wheel, or a pinch (which sets ctrlKey), asks for. */
export function wheelFactor(event) {
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
  return Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -150, 150) / 400);
}

export function clockText(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}
