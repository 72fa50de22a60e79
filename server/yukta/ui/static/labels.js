// Short labels for long names. No DOM here.

/** A label of at most `length` characters for each name. Different names get different labels. */
export function labelsFor(names, length) {
  const labels = new Map(names.map((name) => [name, cut([...name], length)]));
  const clashes = () => [...Map.groupBy(labels.keys(), (name) => labels.get(name)).values()].filter((group) => group.length > 1);
  for (const group of clashes()) {
    const spelt = group.map((name) => [...name]);
    const start = sharedLength(spelt);
    const end = sharedLength(spelt.map((letters) => letters.slice(start).reverse()));
    // The room that is left goes to the text around the place where they differ.
    const spare = Math.max(0, length - 2 - (Math.max(...spelt.map((letters) => letters.length)) - start - end));
    const tail = Math.max(0, end - Math.floor(spare / 3));
    const from = Math.max(0, start - spare + end - tail);
    spelt.forEach((letters, index) => {
      const middle = [from ? "…" : [], letters.slice(from, letters.length - tail), tail ? "…" : []].flat();
      labels.set(group[index], cut(middle, length));
    });
  }
  clashes()
    .flat()
    .forEach((name, index) => labels.set(name, `${cut([...name], length - `${index + 1}`.length - 2)} #${index + 1}`));
  return labels;
}

function cut(letters, length) {
  if (letters.length <= length) return letters.join("");
  const tail = Math.floor(length / 2);
  return [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("");
}

function sharedLength([first, ...others]) {
  const differs = first.findIndex((letter, index) => others.some((other) => other[index] !== letter));
  return differs < 0 ? first.length : differs;
}
