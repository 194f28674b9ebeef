// Values in words.

/** A number with its thousands marked. */
export function grouped(number) {
  return number.toLocaleString("en");
}

export function count(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Seconds as 1:05, or with `digits` of 1 as 1:05.3. */
export function clock(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export function stretch(start, end) {
  return `${clock(start, 1)}–${clock(end, 1)}`;
}

/** Rounded down, so that nothing reads as certain. */
export function share(value) {
  return `${Math.floor(100 * value + 1e-9)}%`;
}

export function ordinal(number) {
  const form = new Intl.PluralRules("en", { type: "ordinal" }).select(number);
  return number + { one: "st", two: "nd", few: "rd", other: "th" }[form];
}

export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function nameOf(species) {
  return species.common_name ?? species.scientific_name;
}

export function degrees(value, [positive, negative], digits) {
  const size = Number(Math.abs(value).toFixed(digits));
  return `${size}°${size === 0 || size === 180 ? "" : value > 0 ? positive : negative}`;
}

export function position({ latitude, longitude }) {
  return latitude != null && `${degrees(latitude, "NS", 2)} ${degrees(longitude, "EW", 2)}`;
}

export function metres(value) {
  return value != null && `${grouped(Math.round(value))} m`;
}

/** A Creative Commons address by its short name, and any other licence as it is. */
export function licence(text) {
  const found = text?.match(
    /creativecommons\.org\/(?:licenses\/([a-z-]+)|publicdomain\/zero)\/([\d.]+)/,
  );
  return found ? `CC${found[1] ? ` ${found[1].toUpperCase()}` : "0"} ${found[2]}` : text;
}

export function credit(recording) {
  return line(
    recording.recordist ?? "Unknown recordist",
    licence(recording.licence) ?? "no licence given",
  );
}

export function line(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** Round numbers between two values, at most about `most` of them. */
export function ticks(from, to, most) {
  const rough = (to - from) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((size) => size * power).find((size) => size >= rough);
  return multiples(from, to, step);
}

export function multiples(from, to, step) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.floor(to / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step);
}
