// Finds text that is cut off or overlaps.
() => {
  const problems = [];
  for (const svg of document.querySelectorAll("figure svg")) {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map((t) => [t.textContent, t.getBoundingClientRect()]);
    texts.forEach(([text, a], i) => {
      const out = Math.max(frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
      if (out > 2) problems.push(`cut off: ${text}`);
      for (const [other, b] of texts.slice(i + 1)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const up = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 2 && up > 3) problems.push(`overlap: ${text} | ${other}`);
      }
    });
  }
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) problems.push("wider than the window");
  return {
    problems,
    bold: document.querySelectorAll("b").length,
    smallest: Math.min(...[...document.querySelectorAll("svg text")].map((text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))),
    unnamed: document.querySelectorAll('svg:not([role="img"][aria-label]), svg[aria-label="Figure"]').length,
    text: [...document.querySelectorAll("svg text")].map((text) => text.textContent).join("\n"),
  };
}
