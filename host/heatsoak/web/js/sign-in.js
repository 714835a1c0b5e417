document.querySelector("[role=alert]").hidden = !new URLSearchParams(location.search).has("refused");
document.querySelector("form").addEventListener("submit", ({ target }) => (target.elements.next.value = location.hash));
