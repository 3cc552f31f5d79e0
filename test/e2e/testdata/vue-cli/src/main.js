import { createApp, h } from "vue";
import "./site.css";

createApp(() => h("h1", "Hello")).mount("body");
