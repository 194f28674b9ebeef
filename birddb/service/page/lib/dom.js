// Building elements. Strings only ever become text nodes, so no name can become markup.

const SVG = "http://www.w3.org/2000/svg";

function build(create, selector, attributes, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** An HTML element, as in h("p.note", { id: "x" }, "text"). */
export function h(selector, attributes = {}, ...children) {
  return build((tag) => document.createElement(tag), selector, attributes, children);
}

/** An SVG element. */
export function svg(selector, attributes = {}, ...children) {
  return build((tag) => document.createElementNS(SVG, tag), selector, attributes, children);
}

/** Replace an element's children, leaving out those that are false, null or empty. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** A message, with each `birddb command` in it set as code. */
export function prose(text) {
  return text.split(/`(birddb [^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

export function button(selector, onclick, ...children) {
  return h(`button${selector}`, { type: "button", onclick }, children);
}

export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

export function percent(share) {
  return `${100 * share}%`;
}
