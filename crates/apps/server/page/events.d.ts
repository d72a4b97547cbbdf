// The page's own names for single kinds of event and signal. types.d.ts has the server's shapes.

/** An event of one type, such as `Logged<"message">`. */
type Logged<T extends RoomEvent["type"]> = Extract<RoomEvent, { type: T }>;

/** The signal that an event has gone to the person's inbox. */
type Mention = Extract<Signal, { type: "mention" }>;

/** The signal that shows a device as it is now. */
type Glance = Extract<Signal, { type: "device" }>;
