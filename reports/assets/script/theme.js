// The reader's choice of theme. It runs in the head, so that a page is never drawn in the other one.

{
  const KEY = "passmap-theme";
  const root = document.documentElement;
  try {
    const saved = localStorage.getItem(KEY);
    if (saved) root.dataset.theme = saved;
  } catch {
    // A browser may deny a page its storage. The choice then lasts until the page is left.
  }
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || target.id !== "theme") return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = chosen;
    try {
      // Switching back to the system's theme follows the system again.
      if (chosen === system) localStorage.removeItem(KEY);
      else localStorage.setItem(KEY, chosen);
    } catch {
      // As above.
    }
  });
}
