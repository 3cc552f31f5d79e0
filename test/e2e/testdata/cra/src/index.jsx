import "./site.css";

const unused = "A lint warning must not fail the build.";
document.body.append("Hello");
