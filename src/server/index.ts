export { hostInterceptors, type HostInterceptorsOptions, type SdkServer } from './host-interceptors.js';
