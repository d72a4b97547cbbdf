export const store = {
  users: [{ id: 1, name: "admin" }],
  orders: [{ id: 7, cents: 1200 }],
};
