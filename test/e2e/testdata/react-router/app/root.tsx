import { Links, Outlet, Scripts } from "react-router";
import "./site.css";

export function Layout({ children }) {
  return (
    <html lang="en">
      <head><title>React Router</title><Links /></head>
      <body>{children}<Scripts /></body>
    </html>
  );
}

export default () => <Outlet />;
