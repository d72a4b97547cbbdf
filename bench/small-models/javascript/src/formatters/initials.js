export default function format(value) {
  return value
    .split(" ")
    .map((word) => word[0])
    .join("");
}
