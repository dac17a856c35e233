declare module "*.css";
declare module "*.vrp" {
  const text: string;
  export default text;
}
declare module "*.csv" {
  const text: string;
  export default text;
}
