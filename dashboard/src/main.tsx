import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { cache } from './api/cache';
import { App } from './app/App';
import { openSession } from './app/session';
import { rooted, useRootedLocation } from './lib/root';
import './styles/tokens.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/layout.css';
import './styles/table.css';
import './styles/prose.css';
import './styles/states.css';

void openSession();
addEventListener('hashchange', () => void openSession());

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <Router hook={useRootedLocation} hrefs={rooted}>
        <App />
      </Router>
    </QueryClientProvider>
  </StrictMode>,
);
