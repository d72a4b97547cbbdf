import { store } from "../store.js";

export const path = "/users";

export function list() {
  return { status: 200, body: store.users };
}

export function get(id) {
  const user = store.users.find((item) => item.id === id);
  return { status: 200, body: user };
}
