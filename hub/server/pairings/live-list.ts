/** A list that is kept current only while someone follows it, so that a hub with no pairing spends nothing on it. */
export abstract class LiveList<Item> {
  protected items: Item[] = [];
  private readonly followers = new Set<(items: Item[]) => void>();

  /** Calls back now and after every change, until the result is called. */
  follow(follower: (items: Item[]) => void): () => void {
    if (this.followers.size === 0) this.start();
    this.followers.add(follower);
    follower(this.items);
    return () => {
      if (this.followers.delete(follower) && this.followers.size === 0) this.stop();
    };
  }

  protected publish(items: Item[]): void {
    if (JSON.stringify(items) === JSON.stringify(this.items)) return;
    this.items = items;
    for (const follower of this.followers) follower(items);
  }

  protected get isFollowed(): boolean {
    return this.followers.size > 0;
  }

  protected abstract start(): void;
  protected abstract stop(): void;
}
