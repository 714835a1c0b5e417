// Every element is built here, and strings only ever become text nodes: nothing a user typed is parsed as markup.

/** `h("a.button", {href}, "text")`. Attributes that are null or false are left out, and so are such children. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (attributes?.constructor !== Object) return h(selector, {}, attributes, ...children);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Like `fill`, but leaves alone what has not changed, so that a live page keeps its focus and text selection. */
export function refill(element, ...children) {
  const fresh = [...fill(document.createDocumentFragment(), ...children).childNodes];
  const stale = [...element.childNodes];
  fresh.forEach((node, index) => {
    const old = stale[index];
    if (old instanceof HTMLDetailsElement && node instanceof HTMLDetailsElement && !node.dataset.key) node.open = old.open;
    if (!old) element.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(node.cloneNode())) refill(old, ...node.childNodes);
    else old.replaceWith(node);
  });
  stale.slice(fresh.length).forEach((node) => node.remove());
  return element;
}
