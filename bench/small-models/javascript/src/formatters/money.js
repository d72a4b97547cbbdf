export default function format(value) {
  return `${(value / 100).toFixed(2)} €`;
}
