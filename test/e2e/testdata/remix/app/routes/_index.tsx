import { useActionData } from "@remix-run/react";

export const action = ({ request }) => new URL(request.url).origin;

export default function Home() {
  return <h1>Hello from Remix {useActionData()}</h1>;
}
