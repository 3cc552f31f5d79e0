import { serve } from "@hono/node-server";
import { Hono } from "hono";

const app = new Hono().get("/", (c) => c.text("Hello from Hono"));

// Like Hono's starter, this ignores $PORT.
serve({ fetch: app.fetch, port: 3000 });
