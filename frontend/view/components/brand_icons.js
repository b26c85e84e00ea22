// Generated code uses the brand icons that lucide 1 removed. Tabler's have the same grid and stroke.

export {
  "brand-chrome" as Chrome,
  "brand-codepen" as Codepen,
  "brand-dribbble" as Dribbble,
  "brand-facebook" as Facebook,
  "brand-figma" as Figma,
  "brand-github" as Github,
  "brand-gitlab" as Gitlab,
  "brand-instagram" as Instagram,
  "brand-linkedin" as Linkedin,
  "brand-slack" as Slack,
  "brand-trello" as Trello,
  "brand-twitch" as Twitch,
  "brand-twitter" as Twitter,
  "brand-youtube" as Youtube,
} from "@tabler/icons/tabler-nodes-outline.json";
