CREATE TABLE `search_blocks` (
	`id` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`newest` text NOT NULL,
	`oldest` text NOT NULL,
	`weight` real NOT NULL,
	`purge_at` integer,
	`ids` blob NOT NULL
);
--> statement-breakpoint
CREATE INDEX `search_blocks_tenant` ON `search_blocks` (`tenant`,`newest`,`id`);--> statement-breakpoint
CREATE INDEX `search_blocks_weight` ON `search_blocks` (`weight`);--> statement-breakpoint
CREATE INDEX `search_blocks_purge` ON `search_blocks` (`purge_at`) WHERE purge_at is not null;--> statement-breakpoint
CREATE TABLE `search_pages` (
	`block` text NOT NULL,
	`last` text NOT NULL,
	`body` text NOT NULL,
	PRIMARY KEY(`block`, `last`)
);
--> statement-breakpoint
ALTER TABLE `flights` ADD `search_state` integer DEFAULT 0;--> statement-breakpoint
ALTER TABLE `flights` ADD `search_terms` text;--> statement-breakpoint
CREATE INDEX `flights_search` ON `flights` (`search_state`,`tenant`,`id`) WHERE search_state is not null;