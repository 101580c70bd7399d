import { Component, type ReactNode } from "react";
import { ErrorNote } from "@/components";

/** Keeps the navigation usable if a screen throws while rendering. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  render() {
    return this.state.error ? <ErrorNote error={this.state.error} /> : this.props.children;
  }
}
