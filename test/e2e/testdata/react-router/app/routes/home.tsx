export default () => <h1>Hello from React Router</h1>;
