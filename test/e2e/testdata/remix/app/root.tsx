import { Links, Outlet, Scripts } from "@remix-run/react";
import "./site.css";

export default function Root() {
  return (
    <html lang="en">
      <head><Links /></head>
      <body><Outlet /><Scripts /></body>
    </html>
  );
}
